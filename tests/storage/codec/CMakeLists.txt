sluice_test(codec . sluice_json fmt::fmt)
