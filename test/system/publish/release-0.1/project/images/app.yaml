from: oci:../base
formulas: {f: {git: ../formula}}
