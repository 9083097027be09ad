package main

// Makes a harness a package that the solution's imports. Go initializes it first, so it makes its
// inputs before any of the solution's code can run.

var ENTRY func(SIGNATURE)

var fairlap_opened, fairlap_loaded, fairlap_ended = make(chan bool), make(chan bool), make(chan bool)

func init() {
	fairlap_load = func() {
		fairlap_load = func() {}
		close(fairlap_opened)
		<-fairlap_loaded
	}
	go func() {
		for main(); fairlap_goes_on; main() {
			fairlap_goes_on = false
			fairlap_restore()
			fairlap_runtime.GC()
			fairlap_fmt.Sscan(fairlap_tell("\n"), &fairlap_drawn[0], &fairlap_drawn[1], &fairlap_drawn[2])
		}
		close(fairlap_ended)
	}()
	<-fairlap_opened
}

func Resume(fairlap_solution func(SIGNATURE)) {
	ENTRY = fairlap_solution
	close(fairlap_loaded)
	<-fairlap_ended
}
