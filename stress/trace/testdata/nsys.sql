CREATE TABLE StringIds AS SELECT 1 id, 'first' value UNION SELECT 2, 'cuLaunchKernel' UNION SELECT 3, 'other';
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT 101 start, 202 "end", 0 deviceId, 13 streamId, 11 correlationId, (1<<48)+(70<<24) globalPid,
	1 demangledName, 1 shortName, 1 mangledName, 64 gridX, 3 gridY, 1 gridZ, 64 blockX, 2 blockY, 1 blockZ;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT 51 start, 61 "end", (1<<48)+(71<<24)+77 globalTid, 11 correlationId, 2 nameId;