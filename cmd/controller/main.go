// Command controller is Tenon's operator: the Karpenter core with an EC2 cloud provider behind it.
package main

import (
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/karpenter-tenon/tenon/pkg/operator"
)

func main() {
	if err := operator.Run(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "controller:", strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
}
