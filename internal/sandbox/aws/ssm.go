package aws

import (
	"strings"

	"github.com/karpenter-tenon/tenon/internal/sandbox/aws/wire"
)

// Parameter returns the value of an SSM parameter.
func (c *Cloud) Parameter(name string) (string, bool) {
	defer c.lock()()
	value, ok := c.parameters[name]
	return value, ok
}

// SetParameter stores an SSM parameter, or deletes it if value is empty. The standard policy lets the controller
// read only those under /aws/service/.
func (c *Cloud) SetParameter(name, value string) {
	defer c.lock()()
	if value == "" {
		delete(c.parameters, name)
		return
	}
	c.parameters[name] = value
}

type parameter struct {
	Name, ARN, Type, DataType, Value string
	Version                          int
	LastModifiedDate                 int64
}

func (c *Cloud) getParameter(r *request, in struct{ Name string }) (out struct{ Parameter parameter }, _ *wire.Error) {
	name := in.Name
	if _, path, ok := strings.Cut(name, ":parameter/"); ok && strings.HasPrefix(name, "arn:") {
		if name = "/" + path; c.parameters[path] != "" { // an ARN has the slash whether or not the name does
			name = path
		}
	}
	if name == "" || strings.ContainsAny(name, " \t\n") {
		return out, wire.Errorf("ValidationException", "Parameter name %q is not valid.", in.Name)
	}
	resource := "parameter/" + strings.TrimPrefix(name, "/")
	if err := c.authorize(r, r.on(resource, nil)); err != nil {
		return out, err
	}
	value, ok := c.parameters[name]
	if !ok {
		return out, &wire.Error{Code: "ParameterNotFound"} // SSM sends no message
	}
	out.Parameter = parameter{
		Name: name, ARN: arn("ssm", resource), Type: "String", DataType: "text", Value: value,
		Version: 1, LastModifiedDate: c.market.pricedAt.Unix(),
	}
	return out, nil
}
