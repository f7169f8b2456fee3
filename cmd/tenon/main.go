// Command tenon shows what Karpenter will do, and why it did not. Installed as kubectl-tenon, it is a kubectl plugin.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"sigs.k8s.io/karpenter/pkg/operator"

	"github.com/karpenter-tenon/tenon/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends a program that is waiting for input, which no context can interrupt.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, operator.Version, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
