# https://github.com/ROCm/rocm-systems/issues/11185
# This is a pattern taken from that report, not a confirmed reproduction.
#
# Only HIP gives the host access to a device's virtual memory.
version: 1
description: Host access is refused on memory that another process exported
program: |
  runtime hip
  process producer
  thread make
    physical-create pages 2MiB shareable
    address-reserve range 2MiB
    map view range pages
    set-access view
    fill view null
    device-sync
    physical-export file pages
    signal exported
    barrier done
  process consumer
  thread use
    await exported
    physical-import imported file
    address-reserve here 2MiB
    map alias here imported
    set-access alias
    set-access alias host
    check alias null
    device-sync
    barrier done
