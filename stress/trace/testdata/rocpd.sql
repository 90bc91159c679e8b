CREATE VIEW kernels AS SELECT 1 id, 70 pid, 77 tid, 101 start, 202 "end", 11 stack_id, 4 corr_id, 'first' name, 5 stream_id, 9 agent_abs_index,
	4096 grid_x, 6 grid_y, 1 grid_z, 64 workgroup_x, 2 workgroup_y, 1 workgroup_z, 1 dispatch_id, 2048 lds_size, 16 scratch_size;
CREATE VIEW memory_copies AS SELECT 1 id, 70 pid, 77 tid, 303 start, 404 "end", 13 stack_id, 'MEMORY_COPY_HOST_TO_DEVICE' name, 5 stream_id, 512 size,
	8 src_agent_abs_index, 9 dst_agent_abs_index;
CREATE VIEW regions AS SELECT 11 id, 70 pid, 77 tid, 51 start, 61 "end", 11 stack_id, 'hipModuleLaunchKernel' name, 'HIP_RUNTIME_API_EXT' category, '{}' extdata
	UNION ALL SELECT 10, 70, 77, 41, 501, 10, 'roctxThreadRangeA', 'MARKER_CORE_RANGE_API', '{"message": "phase"}'
	UNION ALL SELECT 12, 70, 77, 52, 53, 12, 'hsa_signal_store', 'HSA_CORE_API', '{}';
CREATE VIEW rocpd_pmc_event AS SELECT 1;
CREATE VIEW counters_collection AS SELECT 70 pid, 1 dispatch_id, 'SQ_WAVES' counter_name, 384.0 value;
CREATE VIEW rocpd_info_process AS SELECT 1 id, 'g' guid, 70 pid;
CREATE VIEW rocpd_info_agent AS SELECT 1 pid, 'g' guid, 9 absolute_index, 'GPU' type, '{"domain": 1, "location_id": 29952}' extdata;