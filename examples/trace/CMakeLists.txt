sluice_add_example(timeline ARGUMENTS --mib=1)
sluice_add_example(print_plan)
