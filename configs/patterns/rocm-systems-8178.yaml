# https://github.com/ROCm/rocm-systems/issues/8178
# This is a pattern taken from that report, not a confirmed reproduction.
version: 1
description: Opening many IPC handles fails now and then
program: |
  process owner
  thread export
    for k in 1..64
      malloc data$k 2MiB
      fill data$k null bytes=4KiB
      ipc-export handle$k data$k
    end
    device-sync
    barrier exported
    barrier done
  for p in 1..3
    process reader$p
    thread open$p
      barrier exported
      for k in 1..64
        ipc-open view${p}_$k handle$k
        check view${p}_$k null bytes=4KiB
      end
      device-sync
      for k in 1..64
        ipc-close view${p}_$k
      end
      barrier done
  end
