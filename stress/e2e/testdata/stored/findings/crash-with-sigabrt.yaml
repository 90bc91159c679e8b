# 2 hits out of 2 tries, in fresh processes, with hipstress v0.0.0-20270104155123-6144c2787b37:
#   hipstress run findings/crash-with-sigabrt.yaml --backend cpu --inject busy-destroy
version: 1
description: crash with SIGABRT
timeout: 1m0s
program: |
  rounds 4
  thread t1
    stream-create s3
    event-create e3
    record e3 s3
    stream-destroy s3
