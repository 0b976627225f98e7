#include "ir/element.h"

const char *const element_type_names[ELEMENT_TYPE_COUNT] = {
    "undef", "f32", "bf16", "f16", "s32", "s8", "u8", "tf32", "bool", "s16", "u16", "u32", "s64", "u64"};

Type register_type(xejit_type type)
{
    static const Type types[ELEMENT_TYPE_COUNT] = {
        [XEJIT_F32] = TYPE_F, [XEJIT_BF16] = TYPE_BF, [XEJIT_F16] = TYPE_HF,    [XEJIT_S32] = TYPE_D,
        [XEJIT_S8] = TYPE_B,  [XEJIT_U8] = TYPE_UB,   [XEJIT_TF32] = TYPE_TF32, [XEJIT_BOOL] = TYPE_UB,
        [XEJIT_S16] = TYPE_W, [XEJIT_U16] = TYPE_UW,  [XEJIT_U32] = TYPE_UD,    [XEJIT_S64] = TYPE_Q,
        [XEJIT_U64] = TYPE_UQ};
    return types[type];
}

int element_bytes(xejit_type type)
{
    return type_bytes(register_type(type));
}

bool is_tensor_type(xejit_type type)
{
    return type > XEJIT_TYPE_NONE && (int)type < ELEMENT_TYPE_COUNT && type != XEJIT_TF32;
}

bool is_integer_type(xejit_type type)
{
    return !type_is_float(register_type(type));
}

bool is_unsigned_type(xejit_type type)
{
    return type == XEJIT_U8 || type == XEJIT_U16 || type == XEJIT_U32 || type == XEJIT_U64;
}

xejit_type value_type(xejit_type type)
{
    if (type == XEJIT_BOOL || element_bytes(type) >= 4)
        return type;
    return is_integer_type(type) ? XEJIT_S32 : XEJIT_F32;
}
