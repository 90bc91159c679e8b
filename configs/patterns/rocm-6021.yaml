# https://github.com/ROCm/legacy-rocm-build/issues/6021
# This is a pattern taken from that report, not a confirmed reproduction.
version: 1
description: Memory is not returned while its addresses stay reserved
program: |
  rounds 3
  thread main
    address-reserve range 1GiB
    memory-mark device
    for k in 0..3
      physical-create pages$k 256MiB
      map view$k range+${k*256MiB} pages$k
      set-access view$k
    end
    for k in 0..3
      unmap view$k
      physical-release pages$k
    end
    memory-check device 128MiB
    address-free range
