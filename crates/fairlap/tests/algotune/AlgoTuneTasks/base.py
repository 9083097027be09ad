raise ImportError("the real one imports the whole harness")
