package main

import (
	"fmt"
	"time"
)

func makeValues(count int) []uint16 {
	values := make([]uint16, count)
	var state uint64 = 0x5DEECE66D
	for i := range values {
		state = state*0x2545F4914F6CDD1D + 11
		values[i] = uint16(state >> 56)
	}
	return values
}

func expectedPairs(values []uint16) (sum uint64) {
	var seen [256]uint64
	for _, value := range values {
		sum += uint64(value) * seen[value]
		seen[value]++
	}
	return sum
}

func main() {
	values := makeValues(8000)
	expected := expectedPairs(values)
	start := time.Now()
	actual := run(values, 16)
	elapsed := time.Since(start).Nanoseconds()
	fmt.Printf(`{"ok":%t,"elapsed_ns":%d,"actual_sum":%d}`, actual == expected, elapsed, actual)
	if actual != expected {
		panic("wrong sum")
	}
}
