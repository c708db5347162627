# libpca from Julia, with no package. In this directory, with libpca installed:
#
#   julia pca.jl

using Printf

const libpca = "libpca.so.0"
const Element = Union{Float64,Float32}

get_type_code(::Type{Float64}) = 1
get_type_code(::Type{Float32}) = 2

"`pca_input`, for a dense matrix. The caller keeps the matrix alive with `GC.@preserve`."
struct Input
    values::Ptr{Cvoid}
    rows::Int64
    cols::Int64
    type::Int32
    format::Int32
    row_stride::Int64
    col_stride::Int64
    unused::NTuple{7,Int64}  # Weights, the sparse fields and the reserved ones.
end
Input(x::StridedMatrix{T}) where {T} =
    Input(pointer(x), size(x)..., get_type_code(T), 0, strides(x)..., ntuple(_ -> 0, 7))

"`pca_output`."
struct Output
    values::Ptr{Cvoid}
    rows::Int64
    cols::Int64
    type::Int32
    reserved::Int32
    row_stride::Int64
    col_stride::Int64
end
Output(x::StridedMatrix{T}) where {T} = Output(pointer(x), size(x)..., get_type_code(T), 0, strides(x)...)

"`pca_error`. `row` and `col` are 0-based."
struct PCAError <: Exception
    row::Int64
    col::Int64
    reserved::NTuple{2,Int64}
    message::NTuple{256,UInt8}
end
Base.showerror(io::IO, e::PCAError) = print(io, String(collect(Iterators.takewhile(!iszero, e.message))))

"Passes a `pca_error` to `call`, and throws it unless the status is `PCA_OK`."
function call_checked(call)
    error_ref = Ref{PCAError}()
    call(error_ref) == 0 || throw(error_ref[])
    return nothing
end

"A fitted model, freed by the garbage collector. Passing it to `@ccall` keeps it alive during the call."
mutable struct Model
    handle::Ptr{Cvoid}
    Model(handle) = finalizer(model -> @ccall(libpca.pca_model_free(model.handle::Ptr{Cvoid})::Cvoid), new(handle))
end
Base.unsafe_convert(::Type{Ptr{Cvoid}}, model::Model) = model.handle

n_features(model::Model) = @ccall libpca.pca_model_n_features(model::Ptr{Cvoid})::Int64
n_components(model::Model) = @ccall libpca.pca_model_n_components(model::Ptr{Cvoid})::Int64

"Copies an array that belongs to the model."
copy_array(model::Model, values::Ptr{Float64}, dims...) = GC.@preserve model copy(unsafe_wrap(Array, values, dims))

function variances(model::Model)
    values = @ccall libpca.pca_model_explained_variance(model::Ptr{Cvoid})::Ptr{Float64}
    return copy_array(model, values, n_components(model))
end

"One component in each column: row-major k × d is column-major d × k."
function components(model::Model)
    values = @ccall libpca.pca_model_components(model::Ptr{Cvoid})::Ptr{Float64}
    return copy_array(model, values, n_features(model), n_components(model))
end

"Fits `k` components to the rows of `x`, which may be a strided view. It is read in place."
function fit(x::StridedMatrix{<:Element}, k::Integer)
    options, handle = Ref(C_NULL), Ref(C_NULL)
    call_checked(e -> @ccall libpca.pca_options_new(options::Ref{Ptr{Cvoid}}, e::Ref{PCAError})::Int32)
    try
        @ccall libpca.pca_options_set_components(options[]::Ptr{Cvoid}, k::Int64)::Cvoid
        GC.@preserve x call_checked() do e
            @ccall libpca.pca_fit(
                options[]::Ptr{Cvoid}, Input(x)::Ref{Input}, handle::Ref{Ptr{Cvoid}}, e::Ref{PCAError}
            )::Int32
        end
    finally
        @ccall libpca.pca_options_free(options[]::Ptr{Cvoid})::Cvoid
    end
    return Model(handle[])
end

function transform(model::Model, x::StridedMatrix{T}) where {T<:Element}
    scores = Matrix{T}(undef, size(x, 1), n_components(model))
    GC.@preserve x scores call_checked() do e
        @ccall libpca.pca_transform(
            model::Ptr{Cvoid}, Input(x)::Ref{Input}, Output(scores)::Ref{Output}, e::Ref{PCAError}
        )::Int32
    end
    return scores
end

print_values(name, values) = println(name, join(@sprintf(" %.6f", value) for value in values))

x = Float64[30 35; 22 41; 18 19; 10 25]
model = fit(x, 1)
print_values("variance", variances(model))
print_values("component", components(model))
print_values("scores", transform(model, x))

x[3, 2] = NaN
try
    fit(x, 1)
catch e
    e isa PCAError || rethrow()
    println("refused row $(e.row), column $(e.col): ", sprint(showerror, e))
end
