package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"hipstress/stress/internal/display"
)

// This file says how twins, which are GPUs of one product, differ from each other or from a baseline.

// Trait names something in which twins should agree.
type Trait string

// The traits.
const (
	TraitPartition Trait = "partition"
	TraitUnits     Trait = "units"
	TraitECC       Trait = "ecc"
	TraitMemory    Trait = "memory"
	TraitPowerCap  Trait = "power-cap"
	TraitFirmware  Trait = "firmware"
	TraitDriver    Trait = "driver"
)

// Fails reports whether a difference in the trait fails a GPU. Any other is a warning.
func (t Trait) Fails() bool { return t != TraitFirmware && t != TraitDriver }

// Setup is what a GPU is, and how it is set up. What is not known is absent.
type Setup struct {
	// These three tell products apart. Two makers' cards with one chip have the same name.
	Model                  string  `json:"model"`
	PCIID                  string  `json:"pci_id,omitempty"`
	DefaultPowerLimitWatts float64 `json:"default_power_limit_watts,omitempty"`

	Partition       string  `json:"partition,omitempty"`
	Units           int     `json:"units,omitempty"`
	ECC             string  `json:"ecc,omitempty"`
	MemoryBytes     uint64  `json:"memory_bytes,omitempty"`
	PowerLimitWatts float64 `json:"power_limit_watts,omitempty"`
	Firmware        string  `json:"firmware,omitempty"`
	Driver          string  `json:"driver,omitempty"`
}

// SetupOf returns the set-up of one of the report's devices.
func (r *Report) SetupOf(d *Device) Setup {
	h := d.KnownHealth()
	// A whole NVIDIA GPU has no word for its mode, which is known all the same.
	if h.Source == "nvml" && h.Partition == "" {
		h.Partition = "whole"
	}
	return Setup{
		Model:                  d.Name,
		PCIID:                  h.Inventory.PCIID,
		DefaultPowerLimitWatts: h.DefaultPowerLimitWatts,
		Partition:              h.Partition,
		Units:                  d.Units,
		ECC:                    h.ECC,
		MemoryBytes:            d.MemoryBytes,
		PowerLimitWatts:        h.PowerLimitWatts,
		Firmware:               display.Join(", ", h.Inventory.VBIOS, h.Inventory.Firmware),
		Driver:                 r.DriverVersion,
	}
}

// SameProduct reports whether two GPUs are twins, as far as both say.
func (s *Setup) SameProduct(other *Setup) bool {
	return s.Model == other.Model && agree(s.PCIID, other.PCIID) &&
		agree(s.DefaultPowerLimitWatts, other.DefaultPowerLimitWatts)
}

// agree reports whether two values are equal, or one is not known.
func agree[T comparable](a, b T) bool {
	var unknown T
	return a == b || a == unknown || b == unknown
}

// A traitValue is a word, or a number with its wording. The zero value is not known.
type traitValue struct {
	text   string
	number float64
}

func measuredTrait(number float64, text string) traitValue {
	if number <= 0 {
		return traitValue{}
	}
	return traitValue{text: text, number: number}
}

type traitRule struct {
	trait Trait
	// noun is what messages call the trait.
	noun  string
	value func(*Setup) traitValue
	// tolerance is the share by which two numbers may differ.
	tolerance float64
	// A trait that follows from the partition mode or the ECC mode is compared only where those agree.
	followsPartition, followsECC bool
}

var traitRules = []traitRule{
	{
		trait: TraitPartition, noun: "partition mode",
		value: func(s *Setup) traitValue { return traitValue{text: s.Partition} },
	},
	{
		trait: TraitUnits, noun: "number of compute units", followsPartition: true,
		value: func(s *Setup) traitValue { return measuredTrait(float64(s.Units), strconv.Itoa(s.Units)) },
	},
	{
		trait: TraitECC, noun: "ECC mode",
		value: func(s *Setup) traitValue { return traitValue{text: s.ECC} },
	},
	{
		// Drivers and firmware keep a little memory for themselves, and not always the same amount.
		trait: TraitMemory, noun: "memory", tolerance: 0.01, followsPartition: true, followsECC: true,
		value: func(s *Setup) traitValue {
			return measuredTrait(float64(s.MemoryBytes), display.Count(s.MemoryBytes>>20)+" MiB")
		},
	},
	{
		trait: TraitPowerCap, noun: "power cap", tolerance: 0.005,
		value: func(s *Setup) traitValue {
			return measuredTrait(s.PowerLimitWatts, fmt.Sprintf("%.0f W", s.PowerLimitWatts))
		},
	},
	{
		trait: TraitFirmware, noun: "firmware",
		value: func(s *Setup) traitValue { return traitValue{text: s.Firmware} },
	},
	{
		trait: TraitDriver, noun: "driver",
		value: func(s *Setup) traitValue { return traitValue{text: s.Driver} },
	},
}

// Traits lists the traits.
func Traits() []Trait {
	var traits []Trait
	for _, rule := range traitRules {
		traits = append(traits, rule.trait)
	}
	return traits
}

// Difference is one trait in which a GPU is not as it should be.
type Difference struct {
	Trait Trait  `json:"trait"`
	Own   string `json:"own"`
	Usual string `json:"usual"`
}

// Describe words the difference. The argument says whose the usual value is, as in "its twins have".
func (d Difference) Describe(theyHave string) string {
	noun := string(d.Trait)
	if i := slices.IndexFunc(traitRules, func(rule traitRule) bool { return rule.trait == d.Trait }); i >= 0 {
		noun = traitRules[i].noun
	}
	return fmt.Sprintf("its %s is %s, where %s %s", noun, d.Own, theyHave, d.Usual)
}

func (rule *traitRule) difference(own, usual traitValue) (Difference, bool) {
	differs := own.text != usual.text
	if own.number > 0 {
		differs = math.Abs(own.number-usual.number) > rule.tolerance*usual.number
	}
	known := own.text != "" && usual.text != ""
	return Difference{Trait: rule.trait, Own: own.text, Usual: usual.text}, known && differs
}

// Differences lists the traits in which a set-up differs from the one that it should have.
func (s *Setup) Differences(usual *Setup) []Difference {
	var differences []Difference
	for _, rule := range traitRules {
		if rule.followsPartition && !agree(s.Partition, usual.Partition) ||
			rule.followsECC && !agree(s.ECC, usual.ECC) {
			continue
		}
		if d, differs := rule.difference(rule.value(s), rule.value(usual)); differs {
			differences = append(differences, d)
		}
	}
	return differences
}

// Twin is a device that takes part in [OddTwins].
type Twin struct {
	// Card is the same for all partitions of one GPU, which then have one vote between them.
	Card string
	Setup
}

// OddTwins returns, for each device, the traits in which it differs from most GPUs of its product. Where as many
// differ as agree, the lesser is the odd one.
func OddTwins(twins []Twin) [][]Difference {
	differences := make([][]Difference, len(twins))
	for _, rule := range traitRules {
		ballots := map[Setup]map[string]traitValue{}
		for i := range twins {
			class := rule.class(&twins[i].Setup)
			if ballots[class] == nil {
				ballots[class] = map[string]traitValue{}
			}
			if value := rule.value(&twins[i].Setup); value.text != "" {
				ballots[class][twins[i].Card] = value
			}
		}
		usual := map[Setup]traitValue{}
		for class, byCard := range ballots {
			usual[class] = usualValue(slices.Collect(maps.Values(byCard)))
		}
		for i := range twins {
			own := &twins[i].Setup
			if d, differs := rule.difference(rule.value(own), usual[rule.class(own)]); differs {
				differences[i] = append(differences[i], d)
			}
		}
	}
	return differences
}

// class is equal for the GPUs that should agree in the rule's trait.
func (rule *traitRule) class(s *Setup) Setup {
	class := Setup{Model: s.Model, PCIID: s.PCIID, DefaultPowerLimitWatts: s.DefaultPowerLimitWatts}
	if rule.followsPartition {
		class.Partition = s.Partition
	}
	if rule.followsECC {
		class.ECC = s.ECC
	}
	return class
}

// usualValue is the upper median of numbers, or the commonest of words. A tie goes to the last word in the alphabet,
// which favours ECC on, a GPU that is whole (SPX) and newer firmware.
func usualValue(votes []traitValue) traitValue {
	slices.SortFunc(votes, func(a, b traitValue) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
	})
	if len(votes) > 0 && votes[0].number > 0 {
		return votes[len(votes)/2]
	}
	var usual traitValue
	counts := map[traitValue]int{}
	for _, vote := range votes {
		counts[vote]++
		if counts[vote] >= counts[usual] {
			usual = vote
		}
	}
	// Of AMD's memory modes, the undivided one is the first in the alphabet.
	if whole := (traitValue{text: "SPX/NPS1"}); counts[whole] > 0 && counts[whole] == counts[usual] {
		return whole
	}
	return usual
}
