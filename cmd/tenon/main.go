// Command tenon shows what Karpenter will do, and why it did not. Installed as kubectl-tenon, it is a kubectl plugin.
package main

import (
	"context"
	"os"

	"sigs.k8s.io/karpenter/pkg/operator"

	"github.com/karpenter-tenon/tenon/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), operator.Version, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
