package main

func run(values []uint16, iters int) (sum uint64) {
	for iter := 0; iter < iters; iter++ {
		sum = 0
		for i, value := range values {
			for _, other := range values[:i] {
				if value == other {
					sum += uint64(value)
				}
			}
		}
	}
	return sum
}
