version: 1
description: Every operation that one device can run, in each of its forms
program: |
  rounds 2
  max-latency 10s
  setup
    set-device 0
    stream-create shared nonblocking priority=-1
    pool-create p
    pool-threshold 32MiB pool=p
    pool-threshold 0
    malloc huge 16TiB expect=2
    # One name is device memory for one copy of a thread, and pinned memory for the other.
    malloc mixed[0] 4KiB
    malloc-pinned mixed[1] 8KiB
  thread pair copies=2
    stream-create s[i]
    event-create e[i] blocking-sync no-timing
    malloc-async d[i] 8KiB s[i] pool=p
    malloc-pinned h[i] 8KiB
    memset-async d[i] 7 s[i]
    repeat 3
      # The first check finds the memset's data, and later ones the fill's.
      check d[i] s[i]
      fill d[i] s[i] delay=100us
      repeat 2
        transform d[i] d[i] s[i]
      end
      host-func s[i] delay=100us
    end
    record e[i] s[i]
    barrier swap
    wait shared e[i+1]
    copy-async h[i]+4B d[i+1]+12B shared bytes=1000B
    free-async d[i+1] shared
    fill mixed[i] shared
    check mixed[i] shared
    stream-poll shared
    stamp
    host-check h[i]+4B bytes=1000B
    free mixed[i]
    free h[i]
    barrier done
  thread solo
    barrier done
    memory-mark host
    memory-mark device
    memory-check host 1GiB
    memory-check device 1TiB
    event-create start
    event-create stop
    malloc a 4KiB
    malloc-pageable page 4KiB
    malloc-pageable locked 4KiB
    register locked
    record start null
    memset a 0x11
    copy page a
    host-check page
    host-fill page
    copy a page
    copy-async locked a per-thread
    host-func per-thread to=page from=locked
    stream-query per-thread
    record stop null
    event-poll stop
    event-query stop
    event-sync stop
    event-elapsed start stop
    host-check page
    unregister locked
    free locked
    flag-clear go
    flag-wait go shared 100ms
    sleep 1ms
    flag-set go
    module-load cold
    fill a shared module=cold
    stream-sync shared
    stream-query shared
    module-unload cold
    capture-mode relaxed
    capture-begin shared thread-local
    record start shared
    wait s[0] start
    fill a s[0] delay=100us
    spin shared 10us
    record stop s[0]
    wait shared stop
    check a shared
    host-func shared
    capture-end g shared
    graph-instantiate x g
    graph-destroy g
    repeat 2
      graph-launch x shared
    end
    exec-destroy x
    capture-begin s[1] global
    stream-sync s[1] expect=error
    capture-end spoiled s[1] expect=error
    malloc-async last 4KiB shared
    device-sync
    event-destroy start
    stream-destroy shared
    pool-destroy p
