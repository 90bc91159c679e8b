// Package robust has statistics that a minority of wild values cannot move.
package robust

import (
	"math"
	"slices"
)

// Median returns the middle of the values, or NaN if there are none. It leaves them in their order.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// PeerMedians returns, for each value, the median of all the others, or NaN if there are none. Among
// two or three devices a slow one would otherwise drag down the standard that it is held to.
func PeerMedians(values []float64) []float64 {
	if len(values) == 1 {
		return []float64{math.NaN()}
	}
	sorted := slices.Sorted(slices.Values(values))
	others := len(values) - 1
	medians := make([]float64, len(values))
	for i, v := range values {
		own, _ := slices.BinarySearch(sorted, v)
		other := func(rank int) float64 {
			if rank >= own {
				rank++
			}
			return sorted[rank]
		}
		medians[i] = (other((others-1)/2) + other(others/2)) / 2
	}
	return medians
}

// Spread estimates the standard deviation from the median absolute deviation.
func Spread(values []float64) float64 {
	const madToSigma = 1.4826 // 1 / the third quartile of the standard normal distribution
	median := Median(values)
	deviations := make([]float64, len(values))
	for i, v := range values {
		deviations[i] = math.Abs(v - median)
	}
	return madToSigma * Median(deviations)
}
