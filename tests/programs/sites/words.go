// Inlined calls, a closure, a method and a generic function.
package main

import (
	"os"
	"strings"
)

type counter struct{ total int }

func (c *counter) add(amount int) { c.total += scale(amount) }

func scale(amount int) int { return amount*3 + 1 }

//go:noinline
func each[T any](items []T, visit func(T)) {
	for _, item := range items {
		visit(item)
	}
}

func main() {
	var c counter
	each(os.Args, func(word string) {
		if strings.HasPrefix(word, "-") {
			c.add(len(word))
		}
	})
	os.Exit(c.total)
}
