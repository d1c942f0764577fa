package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// Parquet has no checksum for its footer, in which one wrong byte can rename a
// column or make a filter skip a row group. So a seal stands just before it, in
// bytes that nothing points to: other readers never see it, and no program that
// rewrites the file carries it over.
//
//	magic, uint32 length of the footer, uint32 CRC-32 of the footer
const (
	sealMagic = "PARKACRC"
	sealSize  = len(sealMagic) + 4 + 4
)

func sealOf(footer []byte) []byte {
	seal := binary.LittleEndian.AppendUint32([]byte(sealMagic), uint32(len(footer)))
	return binary.LittleEndian.AppendUint32(seal, crc32.ChecksumIEEE(footer))
}

// unseal returns the last length bytes, once they agree with the seal before them.
// A footer without a seal passes, and so does one of another length, which a
// program has edited in place.
func unseal(sealed []byte, length int) ([]byte, error) {
	seal, footer := sealed[:len(sealed)-length], sealed[len(sealed)-length:]
	if len(seal) < sealSize || !bytes.HasPrefix(seal, []byte(sealMagic)) {
		return footer, nil
	}
	if want := sealOf(footer); bytes.HasPrefix(seal, want[:sealSize-4]) && !bytes.Equal(seal, want) {
		return nil, corrupt("the Parquet footer fails its checksum")
	}
	return footer, nil
}
