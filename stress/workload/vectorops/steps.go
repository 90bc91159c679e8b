package vectorops

import (
	"hipstress/hipc"
	"hipstress/stress/workload"
)

// The three vectors.
const (
	vectorA = iota
	vectorB
	vectorC
)

// The steps, as indexes into vectorSteps.
const (
	uploadOfB = iota
	uploadOfC
	addition
	subtraction
	multiplication
	division
	stepCount
)

// vectorStep is an upload or a stage, with the check that follows it.
type vectorStep struct {
	name, check string
	caseIndex   int
	// out is the vector that it writes. A stage reads x and y.
	out, x, y int
	// value gives its result from the inputs, and before what that replaces, if not poison.
	value, before func(b, c float32) float32
	// feeds is set if later results are bound to be wrong when this one is.
	feeds bool
}

// vectorUploads counts the steps that are uploads, which come first.
const vectorUploads = addition

const vectorDownloadCase = 5

var vectorSteps = [stepCount]vectorStep{
	uploadOfB: {name: "the upload of b", check: "check_upload_b", out: vectorB, value: inputB, feeds: true},
	uploadOfC: {name: "the upload of c", check: "check_upload_c", out: vectorC, value: inputC, feeds: true},
	addition: {
		name: "addition_kernel", check: "check_addition", caseIndex: 1,
		out: vectorA, x: vectorB, y: vectorC, value: vectorAdd,
	},
	subtraction: {
		name: "subtract_kernel", check: "check_subtract", caseIndex: 2,
		out: vectorA, x: vectorB, y: vectorC, value: vectorSubtract, before: vectorAdd,
	},
	multiplication: {
		name: "multiply_kernel", check: "check_multiply", caseIndex: 3,
		out: vectorA, x: vectorB, y: vectorC, value: vectorMultiply, before: vectorSubtract, feeds: true,
	},
	division: {
		name: "divide_kernel", check: "check_divide", caseIndex: 4,
		out: vectorB, x: vectorA, y: vectorC, value: vectorQuotient, before: inputB,
	},
}

func checkKernels() (names []string) {
	for _, step := range vectorSteps {
		names = append(names, step.check)
	}
	return names
}

func inputB(b, _ float32) float32         { return b }
func inputC(_, c float32) float32         { return c }
func vectorQuotient(b, c float32) float32 { return vectorDivide(vectorMultiply(b, c), c) }

// vectorGeometry is the launch that a stage needs for n elements.
func vectorGeometry(n uint64) hipc.Geometry {
	const threads, perThread = 256, 4
	return hipc.Linear(uint32(workload.DivideUp(n, threads*perThread)), threads)
}
