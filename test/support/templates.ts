/** The account and region that moto answers for. */
export const ACCOUNT = '123456789012';
export const REGION = 'us-east-1';

const PSEUDO_PARAMETERS = { 'AWS::AccountId': ACCOUNT, 'AWS::Region': REGION, 'AWS::Partition': 'aws' };

/** `[logicalId, resource]` for each resource of a type. */
export const resourcesOf = (template, type) =>
  Object.entries(template.Resources).filter(([, resource]) => resource.Type === type);

/** Evaluates a template's functions. `lookUp` gives the value of `ID`, of `ID.Attribute`, or of an export's name. */
export function resolve(value, lookUp) {
  if (Array.isArray(value)) return value.map((item) => resolve(item, lookUp));
  if (typeof value !== 'object' || value === null) return value;
  if (value.Ref) return PSEUDO_PARAMETERS[value.Ref] ?? lookUp(value.Ref);
  if (value['Fn::GetAtt']) return lookUp(value['Fn::GetAtt'].join('.'));
  if (value['Fn::ImportValue']) return lookUp(value['Fn::ImportValue']);
  if (value['Fn::Join']) return resolve(value['Fn::Join'][1], lookUp).join(value['Fn::Join'][0]);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item, lookUp)]));
}

/** The statements of a role's inline policies, or of a managed policy. */
export function statementsOf(template, logicalId) {
  const own = template.Resources[logicalId].Properties.PolicyDocument;
  if (own) return own.Statement;
  return resourcesOf(template, 'AWS::IAM::Policy')
    .filter(([, { Properties }]) => Properties.Roles.some(({ Ref }) => Ref === logicalId))
    .flatMap(([, { Properties }]) => Properties.PolicyDocument.Statement);
}

/** The one logical id of a type that holds `part`. */
export function logicalIdOf(template, type, part = '') {
  const ids = resourcesOf(template, type).flatMap(([id]) => (id.includes(part) ? id : []));
  if (ids.length !== 1) throw new Error(`${ids.length} resources of type ${type} match ${part}.`);
  return ids[0];
}
