from silkline.readers.confinement import allow_confining

allow_confining()  # benchmarks parse trusted pages of any size in their own process, as a reader does
