/* Decoding one record of .eh_frame. */
#include "fde.h"

/* Returns the end of the record, or 0 if none starts here. */
static uintptr_t read_length(struct reader *reader)
{
    uint64_t length = read_unsigned(reader, 4);
    if (length == UINT32_MAX) /* the 64-bit form */
        length = read_unsigned(reader, 8);
    return reader->failed || length < 4 || length > reader->bounds.end - reader->at ? 0 : reader->at + length;
}

/* The letters of the augmentation string are packed into a word, the first one lowest. */
static uint64_t read_letters(struct reader *reader)
{
    uint64_t letters = 0;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        uint64_t letter = read_unsigned(reader, 1);
        if (letter == 0)
            return letters;
        letters |= letter << shift;
    }
    reader->failed = true;
    return 0;
}

static void read_augmentation(struct reader *reader, uint64_t letters, struct cie *cie)
{
    uint64_t size = read_uleb(reader);
    uintptr_t end = reader->at + size;
    for (; letters != 0; letters >>= 8) {
        char letter = (char)letters;
        if (letter == 'R') /* how the FDEs encode addresses */
            cie->pointer_encoding = (unsigned)read_unsigned(reader, 1);
        else if (letter == 'P') /* the personality routine, which is only read past */
            read_encoded(reader, read_unsigned(reader, 1) & ENCODING_FORMAT);
        else if (letter == 'L') /* the encoding of the LSDA's address, likewise */
            reader->at++;
        else if (letter == 'S')
            cie->is_signal_frame = true;
    }
    reader->at = end;
}

static bool read_cie(struct reader *reader, uintptr_t address, struct cie *cie)
{
    reader->at = address;
    uintptr_t end = read_length(reader);
    uint64_t id = read_unsigned(reader, 4);
    uint64_t version = read_unsigned(reader, 1);
    uint64_t letters = read_letters(reader);
    *cie = (struct cie){.address = address, .has_augmentation = (char)letters == 'z'};
    if (!end || id != 0 || (version != 1 && version != 3) || (letters != 0 && !cie->has_augmentation))
        return false;
    cie->code_factor = read_uleb(reader);
    cie->data_factor = read_sleb(reader);
    cie->return_register = version == 1 ? read_unsigned(reader, 1) : read_uleb(reader);
    if (cie->has_augmentation)
        read_augmentation(reader, letters, cie);
    cie->instructions = (struct range){reader->at, end};
    return !reader->failed && reader->at <= end;
}

enum record fde_read(struct reader *reader, struct fde *fde)
{
    fde->address = reader->at;
    uintptr_t end = read_length(reader), body = reader->at;
    /* How far back its CIE is, or 0 in a CIE. Neighbours mostly share one, which is then not read again. */
    uint64_t back = read_unsigned(reader, 4);
    uintptr_t cie = back == 0 ? fde->address : body - back;
    if (!end || !cie || (cie != fde->cie.address && !read_cie(reader, cie, &fde->cie)))
        return RECORD_NONE;
    if (back == 0) {
        reader->at = end;
        return RECORD_CIE;
    }
    reader->at = body + 4;
    fde->code.start = read_encoded(reader, fde->cie.pointer_encoding);
    fde->code.end = fde->code.start + read_encoded(reader, fde->cie.pointer_encoding & ENCODING_FORMAT);
    uint64_t augmentation = fde->cie.has_augmentation ? read_uleb(reader) : 0;
    fde->instructions = (struct range){reader->at + augmentation, end};
    reader->at = end;
    return reader->failed || fde->instructions.start > end ? RECORD_NONE : RECORD_FDE;
}
