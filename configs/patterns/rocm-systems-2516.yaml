# https://github.com/ROCm/rocm-systems/issues/2516
# This is a pattern taken from that report, not a confirmed reproduction.
#
# The mappings lie side by side, and differ in size. The report's sizes are finer; CUDA needs multiples of 2 MiB.
version: 1
description: Set-access fails for some sizes of mapping in one reserved range
program: |
  thread main
    address-reserve range 32GiB
    for k in 1 2 7 3 12 5
      physical-create pages$k ${k*2MiB}
    end
    map view1 range pages1
    set-access view1
    map view2 range+2MiB pages2
    set-access view2
    map view7 range+6MiB pages7
    set-access view7
    map view3 range+20MiB pages3
    set-access view3
    map view12 range+26MiB pages12
    set-access view12
    map view5 range+50MiB pages5
    set-access view5
    for k in 1 2 7 3 12 5
      fill view$k null
    end
    for k in 1 2 7 3 12 5
      check view$k null
    end
    device-sync
