package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"hipstress/stress/internal/quantity"
	"hipstress/stress/internal/suggest"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/workload/catalog"
)

const maxWatts = 10_000

// sheetSettings stand in a file's expect block, or in one of its models.
var sheetSettings = settings[plan.Sheet]{
	{
		name:  "model",
		help:  "words in each GPU's name, such as H100 or MI300X",
		value: bind(func(s *plan.Sheet) *string { return &s.Model }, wordShape),
	},
	{
		name:  "pci-id",
		help:  "the vendor and the device, as `lspci -nn` prints them, such as 1002:74a1",
		value: bind(func(s *plan.Sheet) *[]string { return &s.PCIID }, oneOf(pciIDShape)),
	},
	{
		name:  "count",
		help:  "how many GPUs are visible",
		value: bind(func(s *plan.Sheet) *int { return &s.Count }, between(1, plan.MaxDevices)),
	},
	{
		name:  "memory",
		help:  "the least memory, such as 80GiB; the driver may keep 2% of it",
		value: bind(func(s *plan.Sheet) *uint64 { return &s.MemoryBytes }, memoryShape),
	},
	{
		name:  "units",
		help:  "the least number of compute units or SMs, as `hipstress devices` counts them",
		value: bind(func(s *plan.Sheet) *int { return &s.Units }, between(1, 1<<16)),
	},
	{
		name: "power-cap",
		help: "the power cap, such as 700W, or a list of those that will do",
		value: bind(
			func(s *plan.Sheet) *[]float64 { return &s.PowerCapWatts },
			oneOf(measured(quantity.Watts, 1, maxWatts)),
		),
	},
	{
		name:  "partition",
		help:  "the partition mode, such as SPX or SPX/NPS1; on NVIDIA, whole or MIG",
		value: bind(func(s *plan.Sheet) *[]string { return &s.Partition }, oneOf(wordShape)),
	},
	{
		name:  "ecc",
		help:  "whether ECC is on",
		value: bind(func(s *plan.Sheet) *string { return &s.ECC }, eccShape),
	},
	{
		name:  "driver",
		help:  "the driver's version: 580.65.06, 580 for any of that series, or 570+ for that or later",
		value: bind(func(s *plan.Sheet) *[]string { return &s.Driver }, oneOf(wordShape)),
	},
	{
		name:  "runtime",
		help:  "the version of CUDA or HIP, written as for driver",
		value: bind(func(s *plan.Sheet) *[]string { return &s.Runtime }, oneOf(wordShape)),
	},
	{
		name:  "vbios",
		help:  "the version of the VBIOS, written as for driver",
		value: bind(func(s *plan.Sheet) *[]string { return &s.VBIOS }, oneOf(wordShape)),
	},
	{
		name:  "firmware",
		help:  "the version of the other firmware, as the report shows it",
		value: bind(func(s *plan.Sheet) *[]string { return &s.Firmware }, oneOf(wordShape)),
	},
	{
		name:  "link-width",
		help:  "the least number of PCIe lanes, such as x16",
		value: bind(func(s *plan.Sheet) *float64 { return &s.LinkWidth }, measured(quantity.Lanes, 1, 32)),
	},
	{
		name:  "link-speed",
		help:  "the least speed of PCIe, such as 32GT/s or Gen5",
		value: bind(func(s *plan.Sheet) *float64 { return &s.LinkSpeed }, linkSpeedShape),
	},
	{
		name:  "fabric-links",
		help:  "the least number of each GPU's NVLinks or xGMI links that are up",
		value: bind(func(s *plan.Sheet) *int { return &s.FabricLinks }, between(1, 256)),
	},
	{
		name:  "min-power",
		help:  "the least mean power in the phase that draws the most, such as 650W",
		value: bind(func(s *plan.Sheet) *float64 { return &s.MinPowerWatts }, measured(quantity.Watts, 1, maxWatts)),
	},
	{
		name:  "max-temp",
		help:  "the highest temperature of the chip, in Celsius",
		value: bind(func(s *plan.Sheet) *float64 { return &s.MaxTempCelsius }, measured(quantity.Celsius, 20, 130)),
	},
	{
		name: "max-memory-temp",
		help: "the highest temperature of the memory, in Celsius",
		value: bind(
			func(s *plan.Sheet) *float64 { return &s.MaxMemoryTempCelsius },
			measured(quantity.Celsius, 20, 130),
		),
	},
	{
		name:  "rates",
		help:  "the least rates, each under WORKLOAD or WORKLOAD.CASE, such as compute.bf16: 600 TFLOP/s",
		value: bind(func(s *plan.Sheet) *[]plan.Rate { return &s.Rates }, ratesShape),
	},
}

// expectBlock is an expect block while it is being read.
type expectBlock struct {
	// common holds what stands outside the models, and holds for all of them.
	common    layer[plan.Sheet]
	models    []layer[plan.Sheet]
	mayDiffer []report.Trait
}

func expectShape(dst **plan.Expect) Shape {
	b := new(expectBlock)
	model := func(l *layer[plan.Sheet]) Shape {
		fields := sheetSettings.keys(l)
		fields[0] = fields[0].Required()
		return Object(fields...)
	}
	trait := func(t *report.Trait) Shape { return Choice(t, report.Traits()...) }
	fields := append(sheetSettings.keys(&b.common),
		Key("models", "For a node with several models, the keys above for each.", List(&b.models, model)),
		Key("may-differ", "What may differ between twins, and from a baseline.", oneOf(trait)(&b.mayDiffer)),
	)
	return Object(fields...).Then(func(v Value) (err error) {
		*dst, err = b.finish(v)
		return err
	})
}

func (b *expectBlock) finish(block Value) (*plan.Expect, error) {
	if b.common.given == nil && b.models == nil && b.mayDiffer == nil {
		return nil, errors.New("the block is empty; indent its keys below it, or remove it")
	}
	for _, key := range []string{"model", "count"} {
		if at, ok := block.lookup(key); ok && b.models != nil {
			return nil, at.Errorf("this belongs in each of the models")
		}
	}
	e := &plan.Expect{File: block.src.name}
	if b.models == nil {
		e.Sheets = []plan.Sheet{b.common.values}
	}
	for i := range b.models {
		sheet := b.common.values
		sheetSettings.overlay(&sheet, &b.models[i])
		sameModel := func(other plan.Sheet) bool { return strings.EqualFold(other.Model, sheet.Model) }
		if slices.ContainsFunc(e.Sheets, sameModel) {
			return nil, fmt.Errorf("the model %s is listed twice; remove one", quote(sheet.Model))
		}
		e.Sheets = append(e.Sheets, sheet)
		// Too few are found by the total, in which a model without a count could stand in for a missing GPU.
		if (sheet.Count == 0) != (e.Sheets[0].Count == 0) {
			return nil, errors.New("only some of the models have a count; give one to each, or to none")
		}
	}
	for _, trait := range report.Traits() {
		unstated := func(s plan.Sheet) bool { return !states(&s, trait) }
		if slices.Contains(b.mayDiffer, trait) || !slices.ContainsFunc(e.Sheets, unstated) {
			e.MayDiffer = append(e.MayDiffer, string(trait))
		}
	}
	return e, nil
}

// states reports whether a sheet says what a trait must be. A GPU is then held to that, and not to its twins. Units
// and memory are only floors, above which a GPU can still have less than its twins.
func states(s *plan.Sheet, trait report.Trait) bool {
	return map[report.Trait]bool{
		report.TraitPartition: s.Partition != nil,
		report.TraitUnits:     false,
		report.TraitECC:       s.ECC != "",
		report.TraitMemory:    false,
		report.TraitPowerCap:  s.PowerCapWatts != nil,
		report.TraitFirmware:  s.VBIOS != nil || s.Firmware != nil,
		report.TraitDriver:    s.Driver != nil,
	}[trait]
}

// oneOf is the shape of a value, or of a list of values any of which will do. A list may be typed without its brackets.
// It then needs a space after each comma, which tells it from a number such as 1,200W.
func oneOf[T any](item func(*T) Shape) func(*[]T) Shape {
	return func(dst *[]T) Shape {
		list := List(dst, item)
		read := func(v Value) error {
			if !v.isScalar() || !strings.Contains(v.Text(), ", ") {
				return list.read(v)
			}
			items := &yaml.Node{Kind: yaml.SequenceNode, Line: v.node.Line}
			for text := range strings.SplitSeq(v.Text(), ", ") {
				items.Content = append(items.Content, v.word(text))
			}
			return list.read(v.child(items, v.key))
		}
		return Shape{read: read, schema: list.schema}
	}
}

var pciIDPattern = regexp.MustCompile(`^(?:0x)?([0-9a-f]{4}):(?:0x)?([0-9a-f]{4})$`)

// pciIDShape refuses any other spelling, which would match no GPU, or with half of an id too many.
func pciIDShape(dst *string) Shape {
	return Text(dst).Then(func(v Value) error {
		match := pciIDPattern.FindStringSubmatch(strings.ToLower(*dst))
		if match == nil {
			return v.expected("a vendor and a device, as `lspci -nn` prints them: 10de:2330")
		}
		*dst = match[1] + ":" + match[2]
		return nil
	})
}

// wordShape is text that says something. An empty one would be met by everything.
func wordShape(dst *string) Shape {
	return Text(dst).Then(func(v Value) error {
		if !strings.ContainsFunc(*dst, unicode.IsLetter) && !strings.ContainsFunc(*dst, unicode.IsDigit) {
			return v.expected("a name or a version")
		}
		if strings.ContainsAny(*dst, "<>=*") {
			return errors.New(
				"write a version as 580.65.06, as 580 for any of that series, or as 570+ for that or later",
			)
		}
		return nil
	})
}

func memoryShape(dst *uint64) Shape {
	return Parsed(dst, func(text string) (uint64, error) { return quantity.Size(text, 1<<20, 1<<50) })
}

func eccShape(dst *string) Shape {
	return Parsed(dst, func(text string) (string, error) {
		// The vendors' tools print these two words.
		on, err := quantity.Bool(strings.NewReplacer("enabled", "on", "disabled", "off").Replace(strings.ToLower(text)))
		if on {
			return "on", err
		}
		return "off", err
	})
}

func linkSpeedShape(dst *float64) Shape { return Parsed(dst, quantity.LinkSpeed) }

func ratesShape(dst *[]plan.Rate) Shape {
	return Map(func(key Value) Shape {
		var rate plan.Rate
		rate.Workload, rate.Case, _ = strings.Cut(canonical(key.Text()), ".")
		parse := func(text string) (least float64, err error) {
			least, rate.Unit, err = quantity.Rate(text)
			return least, err
		}
		return Parsed(&rate.Least, parse).Then(func(Value) error {
			if slices.ContainsFunc(*dst, func(other plan.Rate) bool { return other.Name() == rate.Name() }) {
				return errors.New("this rate is set twice; remove one")
			}
			*dst = append(*dst, rate)
			return checkRate(&rate)
		})
	})
}

func checkRate(rate *plan.Rate) error {
	w, err := catalog.Find(rate.Workload)
	switch {
	case err != nil:
		return err
	case w.PairCase != "" && slices.Contains(report.PathNames(), rate.Case):
		if !report.SameRateUnit(rate.Unit, "B/s") {
			return fmt.Errorf("the rate of a path is in B/s, not in %s", rate.Unit)
		}
	case w.PairCase != "" && rate.Case != "" && rate.Case != "all-to-all":
		return suggest.Unknown("path", rate.Case, append(report.PathNames(), "all-to-all"))
	case rate.Case != "" && !slices.Contains(w.Cases, rate.Case):
		return suggest.Unknown("case", rate.Case, w.Cases)
	case rate.Case == "" && !report.SameRateUnit(rate.Unit, w.Unit+"/s"):
		return fmt.Errorf("the rate of %s is in %s/s, not in %s", w.Name, w.Unit, rate.Unit)
	}
	return nil
}
