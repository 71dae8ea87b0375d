/** The path of the binary in this machine's platform package. */
export function findBinary(): string;
