// Command baseline sends the requests of a script, which it reads from standard
// input, and discards the answers. It prints the CPU time that that took.
package main

import (
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"rollcall/test/bench/script"
)

type connection struct {
	net.Conn
	address string
	start   [1024]byte // of an answer
}

// discarded is written by every goroutine and read by none.
var discarded [256 << 10]byte

func main() {
	runtime.GOMAXPROCS(1) // which is cheapest
	var s script.Script
	must(gob.NewDecoder(os.Stdin).Decode(&s))
	conns := make([]connection, len(s.Addresses))
	for i, address := range s.Addresses {
		if conns[i].address = address; i < s.Kept {
			conns[i].dial()
		}
	}
	runtime.GC()

	began, before := time.Now(), cpu()
	for _, round := range s.Rounds {
		time.Sleep(time.Until(began.Add(round.At)))
		var exchanges sync.WaitGroup
		for _, exchange := range round.Exchanges {
			exchanges.Go(func() { conns[exchange.Connection].play(exchange) })
		}
		exchanges.Wait()
	}
	fmt.Println(cpu() - before)
}

func (c *connection) dial() {
	var err error
	c.Conn, err = net.Dial("tcp", c.address) //nolint:noctx // the benchmark has a time limit
	must(err)
}

func (c *connection) play(exchange script.Exchange) {
	if c.Conn == nil {
		c.dial()
	}
	for _, request := range exchange.Requests {
		_, err := c.Write(request)
		must(err)
		c.discardAnswer()
	}
	if exchange.Last {
		must(c.Close())
	}
}

func (c *connection) discardAnswer() {
	const lengthBytes = 4
	n, err := io.ReadAtLeast(c.Conn, c.start[:], lengthBytes)
	for left := lengthBytes + int(binary.BigEndian.Uint32(c.start[:])) - n; left > 0 && err == nil; left -= n {
		n, err = c.Read(discarded[:])
	}
	must(err)
}

func cpu() time.Duration {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
