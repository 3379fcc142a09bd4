vm.swappiness:
  sysctl.present:
    - value: 7

nf_conntrack:
  kmod.present:
    - persist: true

/srv/scratch:
  mount.mounted:
    - device: tmpfs
    - fstype: tmpfs
    - mkmnt: true

/swapfile:
  mount.swap
