package isa

import (
	"strings"
	"testing"

	"hipstress/kernels/target"
)

// checkMatrixOverhead counts the vector instructions in the loop of compute's passes. On RDNA none of them overlaps a
// matrix instruction, so each one lowers the rate and the power.
func checkMatrixOverhead(t *testing.T, chip target.Target, l listing) {
	if !strings.HasPrefix(string(chip), "gfx11") && !strings.HasPrefix(string(chip), "gfx120") {
		return
	}
	// The loop starts once the tile has been recentred, and ends with the first branch after a matrix instruction.
	code := l["compute_matrix"]["compute_fp16"].code
	firstMatrix := strings.Index(code, "v_wmma")
	start := strings.LastIndex(code[:firstMatrix], "v_and_or_b32")
	loop := code[start : firstMatrix+strings.Index(code[firstMatrix:], "s_cbranch")]
	matrix := strings.Count(loop, "\nv_wmma")
	others := strings.Count(loop, "\nv_") - matrix
	// An operand of gfx11 takes twice the registers, and its instruction twice the time.
	allowed := matrix + 1
	if strings.HasPrefix(string(chip), "gfx11") {
		allowed += matrix
	}
	if matrix == 0 || others > allowed {
		t.Errorf("a pass has %d other vector instructions for its %d matrix instructions:\n%s", others, matrix, loop)
	}
}
