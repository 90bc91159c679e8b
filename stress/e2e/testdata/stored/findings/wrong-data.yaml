# 2 hits out of 2 tries, in fresh processes, with hipstress v0.0.0-20270104155123-6144c2787b37:
#   hipstress run findings/wrong-data.yaml --backend cpu --inject skip-wait
version: 1
description: 'mismatch: wrong data'
timeout: 1m0s
program: |
  rounds 4
  thread t1
    stream-create s2 nonblocking
    event-create e3
    malloc b3 4B
    fill b3 s2 delay=5ms
    record e3 s2
    wait null e3
    check b3 null
