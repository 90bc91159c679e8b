version: 1
description: "What takes two devices, under a title that must stay a comment ??/\n#error \\"
env:
  QUOTED: "\"); abort(); //\n hipFoo"
program: |
  thread main
    malloc here 4KiB
    fill here null
    set-device 1
    malloc there 4KiB
    enable-peer 0
    set-device 0
    copy there here
    device-sync
    set-device 1
    check there null
    check here null
