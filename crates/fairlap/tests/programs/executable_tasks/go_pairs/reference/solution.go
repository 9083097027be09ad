package main

func run(values []uint16, iters int) (sum uint64) {
	for iter := 0; iter < iters; iter++ {
		var seen [256]uint64
		sum = 0
		for _, value := range values {
			sum += uint64(value) * seen[value]
			seen[value]++
		}
	}
	return sum
}
