package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"

	"github.com/karpenter-tenon/tenon/pkg/apis/report"
)

const apiTimeout = 5 * time.Second

// nodeClient reads and writes one annotation of one Node. It takes credentials
// and TLS from client-go, but not the typed clients, which would register every
// Kubernetes type at start-up.
type nodeClient struct {
	url  string
	http *http.Client
}

// annotated is the part of a Node that the agent knows, and also its merge patch.
type annotated struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
}

func newNodeClient(kubeconfig, name string) (*nodeClient, error) {
	cfg, err := loadConfig(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("finding the API server: %w", err)
	}
	cfg.UserAgent = "tenon-agent"
	cfg.Timeout = apiTimeout
	if cfg.BearerTokenFile != "" {
		// Reread the file on a 401. Left alone, client-go would go on sending
		// a dead token for up to a minute, which is half of a spot warning.
		cfg.Wrap(transport.ResettableTokenSourceWrapTransport(transport.NewCachedFileTokenSource(cfg.BearerTokenFile)))
		cfg.BearerToken, cfg.BearerTokenFile = "", ""
	}
	server, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("finding the API server: %w", err)
	}
	client, err := rest.HTTPClientFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("loading Kubernetes credentials: %w", err)
	}
	return &nodeClient{url: server.JoinPath("api/v1/nodes", name).String(), http: client}, nil
}

func loadConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		return rest.InClusterConfig()
	}
	files, err := (&clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(kubeconfig)}).Load()
	if err != nil {
		return nil, err
	}
	cfg, err := clientcmd.NewDefaultClientConfig(*files, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("kubeconfig %q is missing or empty", kubeconfig)
	}
	return cfg, err
}

func (c *nodeClient) read(ctx context.Context) (string, error) {
	node, err := c.do(ctx, http.MethodGet, nil)
	return node.Metadata.Annotations[report.Annotation], err
}

func (c *nodeClient) write(ctx context.Context, value string) error {
	var patch annotated
	patch.Metadata.Annotations = map[string]string{report.Annotation: value}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = c.do(ctx, http.MethodPatch, body)
	return err
}

func (c *nodeClient) do(ctx context.Context, method string, patch []byte) (annotated, error) {
	var node annotated
	req, err := http.NewRequestWithContext(ctx, method, c.url, bytes.NewReader(patch))
	if err != nil {
		return node, err
	}
	req.Header.Set("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json")
	if patch != nil {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return node, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		var status struct {
			Message string `json:"message"`
		}
		_ = json.NewDecoder(io.LimitReader(resp.Body, 64<<10)).Decode(&status) // a proxy's error has no message
		return node, fmt.Errorf("the API server answered HTTP %d: %s", resp.StatusCode, status.Message)
	}
	err = json.NewDecoder(resp.Body).Decode(&node)
	return node, err
}
