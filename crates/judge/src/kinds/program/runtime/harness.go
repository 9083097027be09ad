package main

import (
	fairlap_fmt "fmt"
	fairlap_os "os"
	fairlap_runtime "runtime"
	fairlap_debug "runtime/debug"
	fairlap_time "time"
)

// Goes into a harness in Go. Descriptor 0 is a socket to the judge.

type fairlap_integer interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64
}

// The seed, the repetitions, and the share to take off a size, in 2^-24.
var fairlap_drawn = func() (drawn [3]uint64) {
	fairlap_fmt.Sscan(fairlap_os.Getenv("FAIRLAP_DRAW"), &drawn[0], &drawn[1], &drawn[2])
	return drawn
}()

var fairlap_started fairlap_time.Time
var fairlap_load = func() {}

// Whether the harness is to run again, on new numbers.
var fairlap_goes_on bool

// Puts back the settings that a solution may have left changed.
var fairlap_restore = func() func() {
	percent, threads := fairlap_debug.SetGCPercent(100), fairlap_runtime.GOMAXPROCS(0)
	fairlap_debug.SetGCPercent(percent)
	return func() {
		fairlap_debug.SetGCPercent(percent)
		fairlap_runtime.GOMAXPROCS(threads)
	}
}()

func fairlap_seed[T fairlap_integer](x T) T  { return x + T(fairlap_drawn[0]) }
func fairlap_repeats[T fairlap_integer](T) T { return T(fairlap_drawn[1]) }
func fairlap_size[T fairlap_integer](x T) T  { return x - T(uint64(x)*fairlap_drawn[2]>>24) }

// Gives the judge's reply.
func fairlap_tell(message string) string {
	var line [64]byte
	fairlap_os.Stdin.WriteString(message)
	count, err := fairlap_os.Stdin.Read(line[:])
	if err != nil {
		fairlap_os.Exit(125)
	}
	return string(line[:count])
}

func fairlap_open() {
	// The garbage of making the inputs is not the solution's.
	fairlap_runtime.GC()
	fairlap_tell("\n")
	fairlap_load()
	fairlap_started = fairlap_time.Now()
}

// The judge may reply with another program's answer, for the harness to check.
func fairlap_close[T any](value T) T {
	elapsed, kind := fairlap_time.Since(fairlap_started).Nanoseconds(), 'f'
	switch any(value).(type) {
	case bool, string, int, int32, int64, uint, uint32, uint64, []byte, []int, []int32, []int64, []uint32, []uint64:
		kind = 'x'
	}
	text := fairlap_fmt.Sprint(value)
	reply := fairlap_tell(fairlap_fmt.Sprintf("%d %c %d\n%s", elapsed, kind, len(text), text))
	if fairlap_goes_on = reply[0] == 'r'; !fairlap_goes_on && reply != "\n" {
		fairlap_fmt.Sscan(reply, &value)
	}
	return value
}
