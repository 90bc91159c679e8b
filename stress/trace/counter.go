package trace

import "strings"

// Quantity is what a counter counts.
type Quantity uint8

// The quantities whose true values follow from a launch's geometry.
const (
	Waves Quantity = iota + 1
	Threads
	Blocks
	BlockSize
	ClusterSize
)

// quantityOf returns what a counter or metric counts, or zero if the ledger cannot predict it.
func quantityOf(counter string) Quantity {
	switch strings.ToLower(counter) {
	case "sq_waves", "sq_waves_sum", "wavefronts", "smsp__warps_launched.sum", "sm__warps_launched.sum":
		return Waves
	case "launch__thread_count", "threads", "smsp__threads_launched.sum", "sm__threads_launched.sum":
		return Threads
	case "launch__grid_size", "grid size", "sm__ctas_launched.sum":
		return Blocks
	case "launch__block_size", "block size":
		return BlockSize
	case "launch__cluster_size", "cluster size":
		return ClusterSize
	default:
		return 0
	}
}

// Counter is a value that was measured for the kernel in Records[Record].
type Counter struct {
	Name     string
	Value    float64
	Record   int32
	Quantity Quantity
}

// addCounter keeps a counter's value, if it is one that can be checked.
func (t *Trace) addCounter(record int32, name string, value float64) {
	quantity := quantityOf(name)
	if quantity == 0 {
		return
	}
	t.Counters = append(t.Counters, Counter{Name: shared(name), Value: value, Record: record, Quantity: quantity})
}
