// Command scraper times scrapes for the benchmark, in whose own process they
// would wait for the simulator. It prints a line of durations, then the last pages.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"
)

func main() {
	span := flag.Duration("for", 0, "how long to go on")
	every := flag.Duration("every", time.Second, "the time between scrapes")
	flag.Parse()
	http.DefaultTransport.(*http.Transport).MaxIdleConns = flag.NArg()
	var page bytes.Buffer
	for next, end := time.Now(), time.Now().Add(*span); ; {
		began := time.Now()
		page.Reset()
		for _, server := range flag.Args() {
			if err := scrape(server+"/metrics", &page); err != nil {
				log.Fatal(err)
			}
		}
		fmt.Print(time.Since(began), " ")
		next = next.Add(*every)
		if time.Sleep(time.Until(next)); !time.Now().Before(end) {
			break
		}
	}
	fmt.Print("\n", &page)
}

func scrape(url string, page *bytes.Buffer) error {
	resp, err := http.Get(url) //nolint:gosec,noctx // the benchmark gives the address, and has a time limit
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err = page.ReadFrom(resp.Body); err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", url, resp.Status)
	}
	return err
}
