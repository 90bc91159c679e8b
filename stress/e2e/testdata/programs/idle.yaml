version: 1
description: The check of an idle device, which any other user of the device would fail
program: |
  thread main
    spin null 1ms
    device-sync
    idle-check 400ms
