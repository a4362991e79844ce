// A loop that only a signal can preempt, a collection that needs it preempted, and faults that become panics.
package main

import (
	"runtime"
	"sync"
	"sync/atomic"
)

func kernel()

func main() {
	var recovered, calls atomic.Int64
	var group sync.WaitGroup
	go func() {
		for {
		}
	}()
	for range 4 {
		group.Add(1)
		go func() {
			defer group.Done()
			defer func() {
				if recover() != nil {
					recovered.Add(1)
				}
			}()
			for range 10000 {
				kernel()
				calls.Add(1)
			}
			runtime.GC()
			var nowhere *int
			*nowhere = 1
		}()
	}
	group.Wait()
	println("recovered", recovered.Load(), calls.Load())
}
