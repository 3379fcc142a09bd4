from: oci:../base:latest
config: {cmd: [/hello], env: {A: b}}
