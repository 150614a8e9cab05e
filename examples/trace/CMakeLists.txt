sluice_add_example(timeline ARGUMENTS --mib=1)
