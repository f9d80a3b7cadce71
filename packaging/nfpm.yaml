# scripts/dist sets the variables, and runs nfpm in the folder that holds usr.
name: innards
arch: ${DEB_ARCH}
version: ${DEB_VERSION}
version_schema: none
section: devel
priority: optional
maintainer: ${DEB_MAINTAINER}
description: |
  types, stack bounds, call traces and crashes of ELF programs
  innards turns DWARF into CTF, proves worst-case stack usage from machine code,
  traces calls, and turns crashes, cores and logs into source lines.
  .
  Links under the names of the tools that it stands in for, such as ctfconvert
  and addr2line, are in /usr/libexec/innards.
depends:
  - libc6 (>= ${DEB_GLIBC})
contents:
  - src: usr
    dst: /usr
    type: tree
