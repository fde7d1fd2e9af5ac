// Package panics keeps a panic in one cluster's goroutines from ending the watch on every other.
package panics

import (
	"context"
	"fmt"
	"runtime/debug"
)

// A Panic is what was raised, and where.
type Panic struct {
	Value string
	Stack []byte
}

// Of describes a recovered value. Call it in the deferred function, while the stack still shows the cause.
func Of(value any) Panic { return Panic{fmt.Sprint(value), debug.Stack()} }

type handlerKey struct{}

// WithHandler has Recover give handle the panics under ctx. It must not wait, and is to end ctx.
func WithHandler(ctx context.Context, handle func(Panic)) context.Context {
	return context.WithValue(ctx, handlerKey{}, handle)
}

// Recover is deferred first by each goroutine that works for a cluster.
// Where ctx has no handler, the panic takes its course.
func Recover(ctx context.Context) {
	if handle, ok := ctx.Value(handlerKey{}).(func(Panic)); ok {
		if value := recover(); value != nil {
			handle(Of(value))
		}
	}
}
