package config

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/parkalake/parka/internal/errs"
)

// What a table stores of its catalog. Hudi's own options are those of a writer, not of the table.
const (
	KeyCatalog           = "parka.catalog"
	KeyCatalogName       = "parka.catalog.name"
	KeyCatalogTimestamps = "parka.catalog.timestamps"
)

// The schemes of a catalog's URL.
const (
	GlueScheme = "glue"
	HiveScheme = "thrift"
)

var catalogTopic = topic{
	options: map[string]option{
		KeyCatalog: {changeable: true, parse: func(value string) (string, error) {
			address, err := ParseCatalog(value)
			return address.String(), err
		}},
		KeyCatalogName:       {aliases: []string{"hoodie.datasource.hive_sync.table"}, parse: CatalogName, changeable: true},
		KeyCatalogTimestamps: {aliases: []string{"hoodie.datasource.hive_sync.support_timestamp"}, parse: boolean, implied: "false", changeable: true},
	},
}

// CatalogAddress names a database in a catalog. Server is empty for Glue.
type CatalogAddress struct {
	Scheme, Server, Database string
}

func (a CatalogAddress) String() string {
	return a.Scheme + "://" + strings.TrimPrefix(a.Server+"/"+a.Database, "/")
}

// ParseCatalog reads glue://DATABASE or thrift://HOST[:PORT][/DATABASE].
func ParseCatalog(text string) (address CatalogAddress, err error) {
	if strings.Contains(text, "@") { // and so is not repeated
		return address, errs.New(errs.ErrInvalid, "a catalog's URL takes no user or password; Glue's come from the AWS SDK's variables and profiles")
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || strings.ContainsAny(text, "?#") {
		parsed = new(url.URL)
	}
	folder := strings.Trim(parsed.Path, "/")
	port, portErr := strconv.ParseUint(cmp.Or(parsed.Port(), "9083"), 10, 16)
	switch address.Scheme = parsed.Scheme; {
	case address.Scheme == GlueScheme && folder == "":
		address.Database, err = hudiName(strings.ToLower(parsed.Host))
	case address.Scheme == HiveScheme && portErr == nil && port > 0:
		address.Server = net.JoinHostPort(parsed.Hostname(), strconv.FormatUint(port, 10))
		address.Database, err = CatalogName(cmp.Or(folder, "default"))
	default:
		err = errs.New(errs.ErrInvalid, "%q is not a catalog; give glue://DATABASE or thrift://HOST:PORT/DATABASE", text)
	}
	return address, err
}

// CatalogName checks a name, and spells it as catalogs store it.
func CatalogName(name string) (string, error) {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) }) {
		return "", errs.New(errs.ErrInvalid, "%q is not a name that a catalog takes; use letters, digits and _", name)
	}
	return strings.ToLower(name), nil
}

// NameInCatalog returns the name under which the table is registered.
func (t *Table) NameInCatalog() string {
	return strings.ToLower(AvroName(cmp.Or(t.Properties[KeyCatalogName], t.Name)))
}

// TimestampsInCatalog reports whether the catalog is to call a timestamp one, and not a bigint.
func (t *Table) TimestampsInCatalog() bool { return isTrue(t.Properties[KeyCatalogTimestamps]) }
