package quantity

import (
	"fmt"
	"regexp"
	"strings"
)

// A rate's unit has a prefix and a base that follow each other, as in TFLOP/s, or else a noun, as in k launches/s.
var (
	prefixedRate = regexp.MustCompile(`^([kmgtpe]i?)? ?(b|flop|op)(s|s?/s)$`)
	countedRate  = regexp.MustCompile(`^(?:([kmgtpe]i?) )?([a-z]{3,})/s$`)
	bitRate      = regexp.MustCompile(`[KMGT]i?b(/s|ps)\s*$`)
)

// Rate reads an amount in a second, such as 2.5TB/s, 600 TFLOP/s, 600 TFLOPS or 500k launches/s. It returns the unit
// without its prefix: "B/s", "FLOP/s", "OP/s" or "launches/s".
func Rate(text string) (value float64, unit string, err error) {
	if bitRate.MatchString(text) {
		return 0, "", fmt.Errorf("%s looks like bits; give bytes, as in 50GB/s", clip(text))
	}
	n, ok := scan(text)
	var prefix string
	if parts := prefixedRate.FindStringSubmatch(n.unit); parts != nil {
		prefix = parts[1]
		unit = strings.ToUpper(parts[2])
	} else if parts := countedRate.FindStringSubmatch(n.unit); parts != nil {
		prefix = parts[1]
		unit = parts[2]
	}
	if !ok || unit == "" || n.value <= 0 || n.value > beyondEveryRange {
		return 0, "", expected("a rate with its unit, such as 2.5TB/s or 600 TFLOP/s", text)
	}
	factor, _ := sizeFactor(prefix + "b") // A rate's prefixes are those of KB and KiB.
	return n.value * float64(factor), unit + "/s", nil
}

// linkGenerations holds the GT/s of each generation of PCIe, from the first on.
var linkGenerations = []float64{2.5, 5, 8, 16, 32, 64, 128}

// linkGeneration matches "gen5", "pcie 5.0" and "pcie gen 5".
var linkGeneration = regexp.MustCompile(`^(?:pcie *gen|pcie|gen) *(\d+)(?:\.0)?$`)

// LinkSpeed reads the speed of a PCIe link, such as 32 GT/s or Gen5, and returns it in GT/s.
func LinkSpeed(text string) (float64, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if match := linkGeneration.FindStringSubmatch(word); match != nil {
		if generation, err := Whole(match[1], 1, len(linkGenerations)); err == nil {
			return linkGenerations[generation-1], nil
		}
	}
	// A bare 5 could be either. The kernel writes "32.0 GT/s PCIe".
	if n, ok := scan(strings.TrimSuffix(word, " pcie")); ok && n.unit == "gt/s" {
		for _, speed := range linkGenerations {
			if n.value == speed {
				return speed, nil
			}
		}
	}
	return 0, expected("a speed of PCIe, such as 32GT/s or Gen5", text)
}
