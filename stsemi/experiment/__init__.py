"""Experiments. `stsemi.api.run_experiment` calls these modules in this order:

1. `load_config` reads a config, and `config` defines what it may contain.
2. `plan` loads the data and lists the fits. Its methods come from `method_grid`, each as a
   `methods.MethodSpec`, with a fingerprint of its code from `cache_key` and `user_code`.
3. `runner` takes finished fits from the `store`, and sends the others to the `workers` as a `task`.
4. In a worker, `evaluate` fits and scores a method, and `trace` records its rounds.
5. `write_results` writes the `result_files`, and `result_folder` puts them in place.
"""
