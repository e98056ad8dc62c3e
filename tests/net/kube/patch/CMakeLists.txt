sluice_test(patch . sluice_patch)
