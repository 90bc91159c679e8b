<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="hipstress" tests="11" failures="5" errors="1" skipped="0" time="90.000">
  <testsuite name="hipstress.run" tests="1" failures="1" errors="0" skipped="0" time="90.000" timestamp="2026-03-01T12:00:00" hostname="node1">
    <properties>
      <property name="version" value="0.0.0-simulated"></property>
      <property name="scenario" value="burn-in"></property>
      <property name="backend" value="cuda, runtime 13.0, driver 580.65, libcuda.so.1"></property>
      <property name="devices" value="2 x Simulated GPU 80GB (sm_90, 132 compute units, 80 GiB)"></property>
      <property name="environment" value="CUDA_DEVICE_MAX_CONNECTIONS=32"></property>
      <property name="started" value="2026-03-01 12:00:00 +00:00"></property>
      <property name="seed" value="2247042368"></property>
      <property name="injected" value="flip, fired: thread 1, stream 1"></property>
      <property name="replay" value="hipstress run burn-in --seed 2247042368"></property>
    </properties>
    <testcase name="verdict" classname="hipstress.run" time="90.000">
      <failure message="FAIL: GPU 1 (0000:2b:00.0): mismatch: wrong data from matrix_fp16; GPU 0 (0000:1b:00.0): hang: no progress in StreamSynchronize; 6 faults in all; 1 warning (with --inject flip)" type="fail">device 0 did not finish phase links</failure>
      <system-out>FAIL: GPU 1 (0000:2b:00.0): mismatch: wrong data from matrix_fp16; GPU 0 (0000:1b:00.0): hang: no progress in StreamSynchronize; 6 faults in all; 1 warning (with --inject flip)&#xA;note: the fault was planted&#xA;not available: memory temperature (GPU 0)&#xA;warning: device 0: the link is x8, and could be x16&#xA;error: device 0 did not finish phase links</system-out>
    </testcase>
  </testsuite>
  <testsuite name="hipstress.devices" tests="2" failures="2" errors="0" skipped="0" time="0.000" timestamp="2026-03-01T12:00:00" hostname="node1">
    <testcase name="GPU 0 (0000:1b:00.0)" classname="hipstress.devices" time="0.000">
      <failure message="hang: no progress in StreamSynchronize" type="fail">&#xA;FAULT hang: no progress in StreamSynchronize&#xA;  thread 9 has made no progress for 60 s&#xA;  where  device 0 (0000:1b:00.0), thread 9, stream 0, phase memory, workload memory&#xA;  when   1m25s into the run&#xA;    thread  device  stream  state  no progress for  current call       last kernel finished&#xA;         9       0       0  stuck            1m00s  StreamSynchronize  memory_check&#xA;         1       0       1                    2 ms  LaunchKernel       memory_fill&#xA;</failure>
      <system-out>model: Simulated GPU 80GB&#xA;place: 0000:1b:00.0&#xA;UUID: GPU-85ef2540-0000-4000-8000-000000000000&#xA;PCIe link: 32 GT/s x8</system-out>
    </testcase>
    <testcase name="GPU 1 (0000:2b:00.0)" classname="hipstress.devices" time="0.000">
      <failure message="mismatch: wrong data from matrix_fp16" type="fail">&#xA;FAULT mismatch: wrong data from matrix_fp16&#xA;  element 4099 is 0x3f800001, expected 0x3f800000&#xA;  where        device 1 (0000:2b:00.0), thread 1, stream 1, phase matrix, workload compute, case matrix-a&#xA;  when         12.5 s into the run; 2 times; 3 more like it on this device are not listed, the last at 14 s&#xA;  kernel       matrix_fp16, iteration 31&#xA;  element      4099 (2 of 8,388,608 elements wrong)&#xA;  expected     0x3f800000&#xA;  got          0x3f800001&#xA;  xor          0x00000001&#xA;  looks like   flipped bits&#xA;  second read  agrees&#xA;  details      computed by SM 17&#xA;  repeats      element 77 is 0x00000001, expected 0x00000000&#xA;  replay       hipstress run burn-in --seed 7 --fail-fast&#xA;</failure>
      <system-out>model: Simulated GPU 80GB&#xA;place: 0000:2b:00.0&#xA;UUID: GPU-85ef2540-0000-4000-8000-000000000001&#xA;PCIe link: 32 GT/s x16</system-out>
    </testcase>
  </testsuite>
  <testsuite name="hipstress.compute" tests="2" failures="1" errors="0" skipped="0" time="0.000" timestamp="2026-03-01T12:00:00" hostname="node1">
    <testcase name="matrix-a" classname="hipstress.compute" time="0.000">
      <failure message="mismatch: wrong data from matrix_fp16" type="fail">&#xA;FAULT mismatch: wrong data from matrix_fp16&#xA;  element 4099 is 0x3f800001, expected 0x3f800000&#xA;  where        device 1 (0000:2b:00.0), thread 1, stream 1, phase matrix, workload compute, case matrix-a&#xA;  when         12.5 s into the run; 2 times; 3 more like it on this device are not listed, the last at 14 s&#xA;  kernel       matrix_fp16, iteration 31&#xA;  element      4099 (2 of 8,388,608 elements wrong)&#xA;  expected     0x3f800000&#xA;  got          0x3f800001&#xA;  xor          0x00000001&#xA;  looks like   flipped bits&#xA;  second read  agrees&#xA;  details      computed by SM 17&#xA;  repeats      element 77 is 0x00000001, expected 0x00000000&#xA;  replay       hipstress run burn-in --seed 7 --fail-fast&#xA;</failure>
      <system-out>native, 4,000 checks</system-out>
    </testcase>
    <testcase name="matrix-b" classname="hipstress.compute" time="0.000">
      <system-out>portable, no such instruction, 4,000 checks</system-out>
    </testcase>
  </testsuite>
  <testsuite name="hipstress.memory" tests="2" failures="0" errors="0" skipped="0" time="0.000" timestamp="2026-03-01T12:00:00" hostname="node1">
    <testcase name="memory-a" classname="hipstress.memory" time="0.000">
      <system-out>native, 4,000 checks</system-out>
    </testcase>
    <testcase name="memory-b" classname="hipstress.memory" time="0.000">
      <system-out>portable, no such instruction, 4,000 checks</system-out>
    </testcase>
  </testsuite>
  <testsuite name="hipstress.transfer" tests="2" failures="0" errors="0" skipped="0" time="0.000" timestamp="2026-03-01T12:00:00" hostname="node1">
    <testcase name="links-a" classname="hipstress.transfer" time="0.000">
      <system-out>native, 4,000 checks</system-out>
    </testcase>
    <testcase name="links-b" classname="hipstress.transfer" time="0.000">
      <system-out>portable, no such instruction, 4,000 checks</system-out>
    </testcase>
  </testsuite>
  <testsuite name="hipstress.matrix" tests="2" failures="1" errors="1" skipped="0" time="90.000" timestamp="2026-03-01T12:00:00" hostname="node1">
    <testcase name="streams=2" classname="hipstress.matrix" time="90.000">
      <failure message="GPU 1 (0000:2b:00.0): mismatch: wrong data from matrix_fp16; 6 faults in all, on GPUs 0,1" type="fail">hipstress run burn-in --streams 2</failure>
    </testcase>
    <testcase name="streams=4" classname="hipstress.matrix" time="0.000">
      <error message="incomplete" type="incomplete"></error>
    </testcase>
  </testsuite>
</testsuites>
