import { openEngine } from '../../../src/engine/open.ts';
import { engineContract } from './contract.ts';

engineContract((store) => openEngine(store, 'native'));
