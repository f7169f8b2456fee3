package webhook

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// Issuer keeps a self-signed certificate in a Secret, which the kubelet mounts,
// and its authority in the webhook configuration. Every replica runs one; their
// writes are guarded by resource versions, so they need no leader.
type Issuer struct {
	// Name is shared by the Service, the Secret and the MutatingWebhookConfiguration.
	Name      string
	Namespace string
}

func (i Issuer) run(ctx context.Context, certFile string) error {
	cfg, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the API server for --issue-certificate: %w", err)
	}
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return listByName{i.Name, next} })
	mgr, err := manager.New(cfg, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return fmt.Errorf("connecting to the API server: %w", err)
	}
	err = rotator.AddRotator(mgr, &rotator.CertRotator{
		SecretKey:      types.NamespacedName{Namespace: i.Namespace, Name: i.Name},
		CertDir:        filepath.Dir(certFile),
		CAName:         "tenon-webhook-ca",
		CAOrganization: "Tenon",
		DNSName:        i.Name + "." + i.Namespace + ".svc",
		Webhooks:       []rotator.WebhookInfo{{Name: i.Name, Type: rotator.Mutating}},
		IsReady:        make(chan struct{}),
	})
	if err == nil {
		err = mgr.Start(ctx)
	}
	if err != nil {
		return fmt.Errorf("issuing a certificate into Secret %s/%s: %w", i.Namespace, i.Name, err)
	}
	return nil
}

// listByName narrows the rotator's lists and watches to one name, which RBAC can
// grant. It has no such option, and would otherwise need to read every Secret in
// the namespace, usually kube-system.
type listByName struct {
	name string
	next http.RoundTripper
}

func (l listByName) RoundTrip(req *http.Request) (*http.Response, error) {
	if resource := path.Base(req.URL.Path); resource == "secrets" || resource == "mutatingwebhookconfigurations" {
		req = req.Clone(req.Context())
		query := req.URL.Query()
		query.Set("fieldSelector", "metadata.name="+l.name)
		req.URL.RawQuery = query.Encode()
	}
	return l.next.RoundTrip(req)
}

// awaitFiles reports whether the files appeared before ctx ended. On a first
// install they do so only once the kubelet has noticed the filled Secret.
func awaitFiles(ctx context.Context, log *slog.Logger, files ...string) bool {
	log.Info("waiting for the certificate to be mounted", "files", files)
	missing := func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	}
	return wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(files, missing), nil
	}) == nil
}
