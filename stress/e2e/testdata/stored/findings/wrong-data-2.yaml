# 2 hits out of 2 tries, in fresh processes, with hipstress v0.0.0-20270104155123-6144c2787b37:
#   hipstress run findings/wrong-data-2.yaml --backend cpu --inject drop-edge
version: 1
description: 'mismatch: wrong data'
timeout: 1m0s
program: |
  rounds 4
  thread t1
    malloc-pinned b2 4KiB
    stream-create s4
    fill b2 s4
    capture-begin s4 relaxed
    check b2 s4 delay=5ms
    fill b2 s4
    capture-end g1 s4
    graph-instantiate x1 g1
    graph-launch x1 s4
