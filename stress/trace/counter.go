package trace

import "strings"

// Quantity is what a counter counts.
type Quantity string

// The quantities whose true values the ledger can know. Their names are those of the open format.
const (
	// These follow from any launch's geometry.
	Waves       Quantity = "waves"
	Threads     Quantity = "threads"
	Blocks      Quantity = "blocks"
	BlockSize   Quantity = "block_size"
	ClusterSize Quantity = "cluster_size"
	// SharedBytes is the shared memory that a kernel declares for each block.
	SharedBytes Quantity = "shared_bytes"

	// The rest are known only for the kernels of the counters workload.

	// BytesLoaded and BytesStored are what the kernel's instructions move to and from global memory.
	BytesLoaded Quantity = "bytes_loaded"
	BytesStored Quantity = "bytes_stored"
	// MemoryBytesRead and MemoryBytesWritten are what passes between the L2 cache and device memory.
	MemoryBytesRead    Quantity = "memory_bytes_read"
	MemoryBytesWritten Quantity = "memory_bytes_written"
	// ThreadFMAs and the next two count single-precision operations, once for each thread.
	ThreadFMAs       Quantity = "thread_fmas"
	ThreadAdds       Quantity = "thread_adds"
	ThreadMultiplies Quantity = "thread_multiplies"
	// WaveFMAs and all after it count instructions, once for each wave or warp.
	WaveFMAs         Quantity = "wave_fmas"
	WaveAdds         Quantity = "wave_adds"
	WaveMultiplies   Quantity = "wave_multiplies"
	WaveLoads        Quantity = "wave_loads"
	WaveStores       Quantity = "wave_stores"
	WaveInstructions Quantity = "wave_instructions"
)

// vendorCounters lists each quantity's names in rocprofv3 and Nsight Compute, in lower case. Nsight Compute has most
// metrics for both the SM and its quarters, so "smsp__" is read as "sm__".
var vendorCounters = map[Quantity][]string{
	Waves:       {"sq_waves", "sq_waves_sum", "wavefronts", "sm__warps_launched.sum"},
	Threads:     {"launch__thread_count", "sm__threads_launched.sum"},
	Blocks:      {"launch__grid_size", "grid size", "sm__ctas_launched.sum"},
	BlockSize:   {"launch__block_size", "block size"},
	ClusterSize: {"launch__cluster_size", "cluster size"},
	SharedBytes: {"launch__shared_mem_per_block_static", "static shared memory per block"},

	BytesLoaded:        {"sm__sass_data_bytes_mem_global_op_ld.sum", "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum"},
	BytesStored:        {"sm__sass_data_bytes_mem_global_op_st.sum", "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum"},
	MemoryBytesRead:    {"dram__bytes_read.sum", "fetch_size", "fetchsize"},
	MemoryBytesWritten: {"dram__bytes_write.sum", "write_size", "writesize"},
	ThreadFMAs:         {"sm__sass_thread_inst_executed_op_ffma_pred_on.sum"},
	ThreadAdds:         {"sm__sass_thread_inst_executed_op_fadd_pred_on.sum"},
	ThreadMultiplies:   {"sm__sass_thread_inst_executed_op_fmul_pred_on.sum"},
	WaveFMAs:           {"sq_insts_valu_fma_f32"},
	WaveAdds:           {"sq_insts_valu_add_f32"},
	WaveMultiplies:     {"sq_insts_valu_mul_f32"},
	WaveLoads:          {"sq_insts_vmem_rd", "sm__inst_executed_op_global_ld.sum"},
	WaveStores:         {"sq_insts_vmem_wr", "sm__inst_executed_op_global_st.sum"},
	WaveInstructions:   {"sq_insts_valu", "sm__inst_executed.sum", "executed instructions"},
}

// inKibibytes holds AMD's counters whose unit is 1,024 bytes.
var inKibibytes = map[string]bool{"fetch_size": true, "fetchsize": true, "write_size": true, "writesize": true}

var quantityByName = func() map[string]Quantity {
	byName := map[string]Quantity{}
	for quantity, names := range vendorCounters {
		byName[string(quantity)] = quantity
		for _, name := range names {
			byName[name] = quantity
		}
	}
	return byName
}()

// quantityOf returns what a counter or metric counts, or "" if the ledger cannot predict it.
func quantityOf(counter string) Quantity {
	return quantityByName[strings.Replace(strings.ToLower(counter), "smsp__", "sm__", 1)]
}

// Counter is a value that was measured for the kernel in Records[Record].
type Counter struct {
	Name     string
	Quantity Quantity
	// Value is in the quantity's own unit. Rounding is the most by which it may be off for the way it was written.
	Value, Rounding float64
	Record          int32
}

// addCounter keeps a counter's value, if it is one that can be checked.
func (t *Trace) addCounter(record int32, name string, value, rounding float64) {
	t.HasCounters = true
	quantity := quantityOf(name)
	if quantity == "" {
		return
	}
	if inKibibytes[strings.ToLower(name)] {
		value *= 1024
	}
	t.Counters = append(t.Counters, Counter{shared(name), quantity, value, rounding, record})
}
